"""What the survey, the monitor and the explorer share as servers."""
