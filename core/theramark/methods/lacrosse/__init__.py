"""Lacrosse (Knowles, Bouchard and Plevritis 2019), with a background. See docs/lacrosse.md."""
