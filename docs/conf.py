"""Sphinx configuration. `make docs` builds the site with the repository root as its source directory."""

from sphinx.addnodes import desc_annotation
from sphinx.ext.napoleon import GoogleDocstring

from corpusgen import __version__

project, release = "corpusgen", __version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]

root_doc = "docs/index"
# The manual links to the README and to the provenance notes that ship inside the package.
include_patterns = ["README.md", "CHANGELOG.md", "docs/**", "corpusgen/**.md"]
myst_heading_anchors = 4

# Docstrings use single backticks for code.
default_role = "literal"
autodoc_member_order = "bysource"
autodoc_typehints = "description"
autodoc_typehints_description_target = "documented"
autodoc_inherit_docstrings = False
autodoc_preserve_defaults = True
autodoc_default_options = {"members": True, "exclude-members": "model_config, model_post_init"}

html_theme = "furo"
html_title = "corpusgen"
html_show_copyright = False


def convert_docstring(app, object_type, name, documented_object, options, lines):
    """Convert Google-style sections. The napoleon extension would take an attribute's text before a colon as a type."""
    lines[:] = GoogleDocstring(lines, what="function").lines()


def remove_validator_annotations(app, domain, object_type, content):
    """Remove the type of a pydantic field whose `Annotated` form would print its validator objects."""
    for annotation in list(content.parent[0].findall(desc_annotation)):
        if "Annotated[" in annotation.astext():
            annotation.parent.remove(annotation)


def setup(app):
    """Register the hooks."""
    app.connect("object-description-transform", remove_validator_annotations)
    app.connect("autodoc-process-docstring", convert_docstring)
