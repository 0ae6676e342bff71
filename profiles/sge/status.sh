#!/bin/sh
# Tells Snakemake whether the Grid Engine job $1 is running, succeeded or failed.
# A job that has ended is just unknown; Snakemake then judges it by its output.
qstat -j "$1" 2>&1 | awk '
  /jobs do not exist/ { state = "success" }
  /^error reason/ { state = "failed" }
  END { print state ? state : "running" }'
