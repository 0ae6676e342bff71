# What a job needs under `snakemake --sdm conda`. The package itself comes from the installation that runs Snakemake.
channels:
  - conda-forge
dependencies:
  - python=3.11
  - cloudpickle=3
  - cryptography>=43
  - cyclopts>=4
  - dask-core=2026
  - dask-jobqueue=0.9
  - distributed=2026
  - filelock>=3.24
  - jinja2=3.1
  - matplotlib-base=3
  - msgpack-python=1
  - numba=0.68
  - numpy=2.4
  - pandas>=2.2
  - psutil>=7.1
  - pydantic=2
  - pyyaml=6
  - rich>=13
  - scikit-learn=1
  - scipy=1.17
  - threadpoolctl=3
  - xarray=2026
  - zarr=3.1
