"""The ids of Overcooked: its five classic kitchens."""

_KITCHENS = ("cramped_room", "asymm_advantages", "coord_ring", "forced_coord", "counter_circuit")
IDS = {f"Ocean/Overcooked-{name}-v0": {"layout": name} for name in _KITCHENS}
