"""Which code ran, and on what machine."""

import json
import platform
import re
import subprocess
from contextlib import suppress
from importlib.metadata import distribution
from pathlib import Path
from subprocess import DEVNULL

import joblib
import psutil

from solisom._utils.files import PROJECT


def get_commit() -> str:
    """Return the commit of the checkout, or the one that pip installed from."""
    if (PROJECT / ".git").exists():
        command = ["git", "describe", "--always", "--abbrev=12", "--dirty= with changes"]
        with suppress(OSError, subprocess.CalledProcessError):
            return subprocess.check_output(command, cwd=PROJECT, stderr=DEVNULL, text=True).strip()
        return "unknown: git would not read the checkout"
    origin = json.loads(distribution("solisom").read_text("direct_url.json") or "{}")
    return origin.get("vcs_info", {}).get("commit_id", "unknown: not installed from git")


def describe_hardware() -> dict[str, str]:
    """Return this machine's processor, cores, memory and system."""
    cpuinfo = Path("/proc/cpuinfo")
    model = re.search(r"model name\s*: (.+)", cpuinfo.read_text() if cpuinfo.exists() else "")
    return {
        "Processor": model[1] if model else platform.machine(),
        "Cores": str(joblib.cpu_count()),
        "Memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "System": f"{platform.system()} {platform.machine()}",
    }
