"""Wrappers that scale observations by what they met in training."""

from typing import Any

import numpy as np

from rightreason.stimuli.own_code import ErrorContext

FEWEST_OBSERVATIONS = 10
"""Statistics of fewer come from a reset or two, and not from training."""
LOAD_VEC_NORMALIZE = (
    'Make the environment with VecNormalize.load("vecnormalize.pkl", make_vec_env(…)), from the '
    "file that env.save wrote in training."
)
_RESTORE = "Save its obs_rms at the end of training, and set the wrapper's obs_rms to that."


def freeze_statistics(wrapper: Any, errors: ErrorContext) -> None:
    """Of Stable-Baselines3's VecNormalize, or Gymnasium's NormalizeObservation."""
    fields = vars(wrapper)
    if "obs_rms" not in fields or not fields.get("norm_obs", True):
        return
    is_vector = "norm_obs" in fields
    switch, statistics = "training" if is_vector else "update_running_mean", wrapper.obs_rms
    for each in statistics.values() if isinstance(statistics, dict) else [statistics]:
        if _is_new(each):
            mend = LOAD_VEC_NORMALIZE if is_vector else _RESTORE
            raise errors.error(
                f"has a new {type(wrapper).__name__}, without the statistics of training, so the "
                f"policy would misread what it sees. {mend}"
            )
    setattr(wrapper, switch, False)


def _is_new(statistics: Any) -> bool:
    count = getattr(statistics, "count", 0)
    # Whoever restores only the mean and the variance leaves the count below 1.
    is_untouched = not np.any(statistics.mean) and np.all(statistics.var == 1)
    return bool(is_untouched or 1 <= count < FEWEST_OBSERVATIONS)
