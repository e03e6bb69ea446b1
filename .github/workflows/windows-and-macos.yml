# Runs the tests and builds the apps on real Windows and macOS. It has passed actionlint, and has never been run.
name: Windows and macOS

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  tests:
    strategy:
      fail-fast: false
      matrix:
        system: [windows-latest, macos-latest]
    runs-on: ${{ matrix.system }}
    timeout-minutes: 90
    steps:
      - run: git config --global core.autocrlf false  # the samples are compared byte for byte
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0  # some tests read the examples of 1.0.0
      - uses: mamba-org/setup-micromamba@v2
        with:
          environment-name: programs
          create-args: --override-channels --channel conda-forge poppler
          init-shell: none
      - name: Put Poppler on the path
        shell: pwsh
        run: |
          $programs = if ($IsWindows) { "Library/bin" } else { "bin" }
          Add-Content $env:GITHUB_PATH "$env:MAMBA_ROOT_PREFIX/envs/programs/$programs"
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python -m pip install --constraint packaging/constraints.txt --editable ".[test]"
      - run: python -m pytest -n auto -rs tests/unit tests/acceptance tests/ui

  windows-installer:
    runs-on: windows-latest
    timeout-minutes: 60
    steps:
      - run: git config --global core.autocrlf false
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: choco install nsis --yes --no-progress
      - run: python packaging/build_installer.py
      - uses: actions/upload-artifact@v4
        with:
          name: dispatcher-windows
          path: dist/dispatcher-*-setup.exe
          if-no-files-found: error
      - name: Install it, run its service, upgrade it and remove it
        shell: pwsh
        run: |
          $PSNativeCommandUseErrorActionPreference = $true
          $app, $office = "$env:ProgramFiles\Dispatcher", "C:\Office"
          function Invoke-Silently($program) {
            $status = (Start-Process $program /S -Wait -PassThru).ExitCode
            if ($status) { throw "$program ended with $status" }
          }
          function Test-Filing($name) {
            Set-Content "$office\inbox\$name.csv" "invoice,total`n1,12.50"
            foreach ($second in 1..120) { if (Test-Path "$office\filed\$name.pdf") { return }; Start-Sleep 1 }
            throw "The service didn't file $name.csv: $(Get-Content "$office\logs\dispatcher.log")"
          }
          $installer = (Get-Item dist/dispatcher-*-setup.exe).FullName
          Invoke-Silently $installer
          & "$app\dispatcher.exe" demo --no-window

          New-Item -ItemType Directory "$office\profiles", "$office\inbox"
          Set-Content "$office\profiles\invoices.toml" @(
            'source = { type = "folder", path = "inbox" }'
            'targets = [{ type = "folder", path = "filed", convert = "pdf" }]'
          )
          $password = "Aa1-$(New-Guid)"
          New-LocalUser clerk -Password (ConvertTo-SecureString $password -AsPlainText -Force)
          icacls $office /grant "clerk:(OI)(CI)F" /T
          $password | & "$app\dispatcher.exe" --home $office service install --user clerk
          Test-Filing before
          Invoke-Silently $installer
          Test-Filing after

          Invoke-Silently "$app\uninstall-dispatcher.exe"
          if ((Test-Path $app) -or (Get-Service dispatcher-*)) { throw "The app or its service is left." }
          if (-not (Test-Path "$office\profiles\invoices.toml")) { throw "The home is gone." }

  macos-app:
    runs-on: macos-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: python packaging/build_app.py
      - run: tar -C dist -czf dist/dispatcher-macos.tar.gz dispatcher  # an artifact loses modes and links
      - uses: actions/upload-artifact@v4
        with:
          name: dispatcher-macos
          path: dist/dispatcher-macos.tar.gz
          if-no-files-found: error
