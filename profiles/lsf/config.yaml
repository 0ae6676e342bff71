# Needs snakemake-executor-plugin-lsf. Add lsf_queue and lsf_project under default-resources.
# Unless your site reserves memory for each core, export SNAKEMAKE_LSF_MEMFMT=perjob.
executor: lsf
# How many jobs may be queued or running at once.
jobs: 100
# A job that is killed starts again where it stopped, and asks for twice the memory and time.
retries: 3
keep-going: true
latency-wait: 60
