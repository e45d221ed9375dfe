"""Builds the manual's site, with Sphinx. `make docs` runs it.

The written pages are plain Markdown, so that they read well as files. Whatever only a site needs
is made here, in a copy: the navigation, the library's reference from the docstrings, a page for
each command from its help, and a page for each file of the project that the manual links to.
"""
