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
  nav:
    omitted_files: warn
  links:
    anchors: warn
nav:
  - index.md
  - Guides:
      - guides/tutorial.md
      - guides/file-and-mail.md
      - guides/month-end.md
      - guides/payslips.md
      - guides/price-list.md
      - guides/name-scans.md
      - guides/report-to-excel.md
      - guides/bank-file.md
      - guides/did-they-get-it.md
      - guides/window.md
      - guides/recipes.md
      - guides/steps-tab.md
      - guides/pointing.md
      - guides/conditions.md
      - guides/runs.md
      - guides/record.md
      - guides/history.md
  - Reference:
      - reference/profiles.md
      - reference/folders.md
      - reference/settings.md
      - reference/steps.md
      - reference/document-steps.md
      - reference/table-steps.md
      - reference/scans.md
      - reference/finishing.md
      - reference/templates.md
      - reference/corrections.md
      - reference/edits.md
      - reference/schedules.md
      - reference/data-types.md
      - reference/reading-files.md
      - reference/workbooks.md
      - reference/numbers.md
      - reference/pages.md
      - reference/conversions.md
      - reference/mail.md
      - reference/printing.md
      - reference/remote-folders.md
      - reference/databases.md
      - reference/web.md
      - reference/message-queues.md
      - reference/alerts.md
      - reference/programs.md
      - reference/packets.md
      - reference/connectors.md
      - reference/commands.md
  - For administrators and programmers:
      - admin/installing.md
      - admin/windows.md
      - admin/microsoft-365.md
      - admin/service.md
      - admin/several-machines.md
      - admin/backups.md
      - admin/faults.md
      - admin/promises.md
      - admin/crash-trials.md
      - admin/speed.md
      - admin/jobs.md
      - admin/catalog.md
      - admin/plugins.md
      - admin/architecture.md
      - admin/licences.md
