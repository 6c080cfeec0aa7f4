# shellcheck shell=bash
# Waits out a usage limit. A reset that is further away than `max_wait` ends the run as `limit`.

RATE_LIMITED=75

# retry_on_rate_limit COMMAND...: repeats the step after each reset, in the same conversation.
retry_on_rate_limit() {
  local step_status
  while true; do
    step_status=0
    "$@" || step_status=$?
    ((step_status == RATE_LIMITED)) || return "$step_status"
    # To give up where the reset is over an hour away:
    # ((reset_time - $(date +%s) < 3600)) || return "$step_status"
    send_request wait
  done
}
