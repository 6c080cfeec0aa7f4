"""Works with GitHub, through `gh`."""
