"""Sphinx's settings."""

import pingstone

project = "pingstone"
release = pingstone.__version__

extensions = ["myst_parser", "sphinx.ext.autodoc", "tools.manual.extension"]

myst_enable_extensions = ["deflist"]
myst_heading_anchors = 4
# Quotes stay straight, since readers copy them.
smartquotes_action = "D"
default_role = "literal"
highlight_language = "text"
# A block that a lexer cannot follow, such as JSON with an ellipsis, is shown all the same.
suppress_warnings = ["misc.highlighting_failure"]

autodoc_typehints = "description"
autodoc_typehints_description_target = "documented_params"
maximum_signature_line_length = 88
python_use_unqualified_type_names = True
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = f"pingstone {release}"
html_copy_source = False
html_show_copyright = False
html_static_path = ["static"]
html_css_files = ["manual.css"]
