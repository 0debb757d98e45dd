"""Compiled kernels, SIMD and threading. They affect the methods' speed, never their results."""
