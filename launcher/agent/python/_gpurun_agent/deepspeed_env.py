"""Accelerate writes its variables to `.deepspeed_env`, which every later job would get. Ours stay out."""

from __future__ import annotations

import functools
from types import ModuleType


def attach(accelerate: ModuleType) -> None:
    spell = accelerate.convert_dict_to_env_variables

    @functools.wraps(spell)
    def spell_the_users(current_env: dict[str, str]) -> object:
        return spell({name: value for name, value in current_env.items() if not name.startswith("GPURUN_")})

    vars(accelerate)["convert_dict_to_env_variables"] = spell_the_users
