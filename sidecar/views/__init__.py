"""The pipeline as plain data, for the API, the page, `status` and `report`. docs/api.md gives the shapes."""
