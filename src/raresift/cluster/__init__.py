"""Work on a Dask cluster, which the `cluster` extra installs."""
