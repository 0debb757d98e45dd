# `solisom book` runs the notebooks, gathers them and book/ in one folder, and builds with this.
title: solisom
author: the solisom maintainers
copyright: "2027"
only_build_toc_files: true
exclude_patterns: [.venv, downloads]

repository:
  # The one setting behind the repository button and every Binder link. Empty: there are none.
  url: ""
  branch: main

execute:
  execute_notebooks: "off"
  stderr_output: warn  # The build is strict, so a warning in a notebook's output stops it.

parse:
  myst_enable_extensions: [amsmath, colon_fence, deflist, dollarmath]

html:
  favicon: _static/favicon.svg

latex:
  use_jupyterbook_latex: false

bibtex_bibfiles: [references.bib]

sphinx:
  recursive_update: true
  config:
    autodoc_default_options:
      exclude-members: set_output, set_fit_request, set_partial_fit_request, set_score_request
    autodoc_member_order: bysource
    autodoc_typehints: none
    autodoc_inherit_docstrings: false
    bibtex_default_style: plain
    default_role: code
    # In place of Jupyter Book's list, whose sphinx_thebe puts a script error on every page.
    extensions:
      - jupyter_book
      - myst_nb
      - sphinx.ext.autodoc
      - sphinx.ext.napoleon
      - sphinx-mathjax-offline
      - sphinx_book_theme
      - sphinx_comments
      - sphinx_copybutton
      - sphinx_design
      - sphinx_external_toc
      - sphinxcontrib.bibtex
    html_context: {default_mode: auto}
    html_copy_source: false
    html_theme_options:
      navbar_persistent: []
      use_download_button: false
      use_fullscreen_button: false
    myst_heading_anchors: 3
    napoleon_use_ivar: true
    strip_signature_backslash: true  # Or names such as codebook_ lose their underscore.
    nb_code_prompt_hide: Hide code
    nb_code_prompt_show: Show code
    nb_merge_streams: true
    nb_render_markdown_format: myst
    toc_object_entries_show_parents: hide
