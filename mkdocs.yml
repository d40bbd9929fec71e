# The manual as a site. `make docs` builds it into build/site.
site_name: kvsync
site_description: Azure Key Vault secrets for Kubernetes pods
site_dir: build/site
strict: true
# Links name .html files, so they also work when the site is opened from a disk.
use_directory_urls: false

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

hooks:
  - scripts/site/repository_files.py
  - scripts/site/github_markdown.py
  - scripts/site/presentation.py

theme:
  name: material
  custom_dir: scripts/site/theme
  # The theme's fonts come from another host.
  font: false
  icon:
    logo: material/key-variant
  features:
    - content.code.copy
    - navigation.footer
    - navigation.sections
    - navigation.tabs
    - navigation.top
    - search.highlight
    - toc.follow
  palette:
    - media: "(prefers-color-scheme: light)"
      scheme: default
      toggle: {icon: material/weather-night, name: Switch to dark mode}
    - media: "(prefers-color-scheme: dark)"
      scheme: slate
      toggle: {icon: material/weather-sunny, name: Switch to light mode}

extra_css:
  - stylesheets/site.css

plugins:
  # Also split at dots and underscores, so that `adopt` finds `spec.target.adopt`.
  - search:
      separator: '[\s\-_.,:;=/()\[\]{}"`]+'

markdown_extensions:
  - tables
  - toc: {permalink: true, toc_depth: 3}
  # scripts/site/presentation.py finds blocks by their language's class.
  - pymdownx.highlight: {pygments_lang_class: true}
  - pymdownx.superfences

# scripts/site/repository_files.py provides the pages under repository/.
nav:
  - Home: README.md
  - Tutorial: tutorial.md
  - How-to guides:
      - Set up:
          - how-to/install.md
          - how-to/configure.md
          - how-to/identities.md
          - how-to/network.md
          - how-to/gitops.md
      - Migrate:
          - how-to/migration.md
          - how-to/leave-external-secrets.md
          - how-to/leave-csi-driver.md
          - how-to/import.md
      - Deliver secrets:
          - how-to/resources.md
          - how-to/values.md
          - how-to/mounts.md
          - how-to/writing.md
      - Rotate secrets:
          - how-to/rotation.md
          - how-to/restarts.md
          - how-to/events.md
      - Operate:
          - how-to/monitoring.md
          - runbook.md
          - how-to/upgrade.md
          - how-to/release.md
  - Explanations:
      - architecture.md
      - explanation/gate.md
      - explanation/availability.md
      - explanation/security.md
      - explanation/performance.md
      - explanation/comparison.md
  - Reference:
      - Manifests:
          - reference/fields.md
          - reference/templates.md
          - reference/external-secrets.md
          - reference/provider-classes.md
          - reference/import.md
      - Installation:
          - reference/chart.md
          - reference/values.md
          - reference/settings.md
      - Operation:
          - reference/commands.md
          - reference/troubleshooting.md
          - reference/metrics.md
          - reference/limits.md
      - Project:
          - repository/CHANGELOG.md
          - repository/SECURITY.md
          - reference/licences.md
  - Contributing:
      - repository/CONTRIBUTING.md
      - contributing/development.md
      - contributing/extending.md
