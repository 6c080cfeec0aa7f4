# shellcheck shell=bash
# Ends the run.

# The engine derives the outcome from the evidence about the final commit, delivers the work, and writes the report.
finish_run() {
  send_request finish
  # What follows cannot change the outcome. To keep each report:
  # mkdir -p ~/ccl-reports && cp "$report" ~/ccl-reports/"$run_id-$outcome.md"
}
