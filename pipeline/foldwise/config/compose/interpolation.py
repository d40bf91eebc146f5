"""Hydra's ${...}, resolved for each experiment once its overrides are in place."""

import re
from datetime import datetime
from typing import Any

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException
from pydantic import BaseModel

from foldwise.config.settings import Settings
from foldwise.errors import InputError

# One time for the whole command, so that a campaign's members agree.
_STARTED = datetime.now()
_OWN_KEYS = re.compile(rf"\$\{{(?:now:[^${{}}]*|(?:{'|'.join(Settings.model_fields)})(?:\.\w+)*)\}}")


def is_needed(content: Any) -> bool:
    return "${" in str(content)


def names_only_settings(text: Any) -> bool:
    """For a name that was typed: anything but a setting or the time stays text."""
    return isinstance(text, str) and is_needed(text) and not is_needed(_OWN_KEYS.sub("", text))


def resolved(content: dict[str, Any], around: dict[str, Any], overrides: dict[str, Any]) -> dict[str, Any]:
    """`content` may refer to its own keys, those `around` it and any setting. `overrides` are dotted."""
    if not is_needed(content):
        return content
    OmegaConf.register_new_resolver("now", _STARTED.strftime, replace=True)
    known = {
        name: field.get_default(call_default_factory=True)
        for name, field in Settings.model_fields.items()
        if not field.is_required()
    }
    known = {
        name: value.model_dump() if isinstance(value, BaseModel) else value for name, value in known.items()
    }
    try:
        root = OmegaConf.create(known)
        for key, value in (*around.items(), *content.items(), *overrides.items()):
            if value is not None or key not in known:
                text = value.replace("${", "\\${") if key in overrides and isinstance(value, str) else value
                OmegaConf.update(root, key, text, merge=isinstance(text, dict), force_add=True)
        root["resolved"] = content
        found: Any = OmegaConf.to_container(root["resolved"], resolve=True)
    except OmegaConfBaseException as error:
        raise InputError(f"Cannot resolve a ${{...}} in the config: {str(error).splitlines()[0]}") from None
    return found
