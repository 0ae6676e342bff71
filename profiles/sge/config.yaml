# For Grid Engine. Needs snakemake-executor-plugin-cluster-generic.
# In a copy of this folder, put your site's names for `smp` (shared memory) and `mem_free` (memory a slot).
executor: cluster-generic
cluster-generic-submit-cmd: >-
  qsub -terse -V -cwd -S /bin/sh -j y -o {log}.sge -pe smp {threads}
  -l mem_free=$(({resources.mem_mb} / {threads} + 1))M -l h_rt=$((60 * {resources.runtime}))
cluster-generic-status-cmd: status.sh
cluster-generic-cancel-cmd: qdel
# How many jobs may be queued or running at once.
jobs: 100
# A job that is killed starts again where it stopped, and asks for twice the memory and time.
retries: 3
keep-going: true
latency-wait: 60
