# The manual. `mkdocs build` writes it to manual/, where F1 opens it. Installing Dispatcher does the same.
site_name: Dispatcher
site_dir: manual
use_directory_urls: false  # it is read from the disk, with no server
theme:
  name: null
  custom_dir: packaging/manual/theme
plugins:
  - search
hooks:
  - packaging/manual/hooks.py
markdown_extensions:
  - toc:
      toc_depth: 2
validation:
  links:
    anchors: warn
