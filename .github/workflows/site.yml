# Publishes the manual on GitHub Pages, with the games under play/.
# In the repository's settings, choose GitHub Actions as the source of Pages.
name: site

on:
  workflow_dispatch:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: pages

jobs:
  build:
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: pip install --editable ".[web]" hypothesis mkdocs playwright pytest
      - run: mkdocs build --strict --site-dir build/pages
      - run: ocean web build/pages/play
      - run: python scripts/check_site.py build/pages/play snake --chromium google-chrome
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: screenshots
          path: build/screenshots
      - uses: actions/upload-pages-artifact@v3
        with:
          path: build/pages

  publish:
    needs: build
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.pages.outputs.page_url }}
    steps:
      - id: pages
        uses: actions/deploy-pages@v4
