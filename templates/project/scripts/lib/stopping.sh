# shellcheck shell=bash
# Decides whether another round starts.

# Your own stop conditions. They run before each round that is due, and see the variables that engine.sh lists.
check_stop_conditions() {
  # if ((changed_file_count > 40)); then stop_run "The change has grown to $changed_file_count files."; fi
  :
}

# stop_run REASON: the run ends as `stopped`, and can be resumed.
stop_run() { send_request stop "$1"; }

# The built-in conditions come first: success, a question, a stall and the number of rounds.
start_next_round() {
  if send_request is_finished; then return 1; fi
  check_stop_conditions
  send_request round
}
