"""The ids of SMAX. A letter is a unit: see UNITS in rules.pyx."""

_SIDES = {
    "3m": ("mmm", "mmm"),
    "8m": ("m" * 8, "m" * 8),
    "25m": ("m" * 25, "m" * 25),
    "5m_vs_6m": ("m" * 5, "m" * 6),
    "10m_vs_11m": ("m" * 10, "m" * 11),
    "27m_vs_30m": ("m" * 27, "m" * 30),
    "2s3z": ("ssZZZ", "ssZZZ"),
    "3s5z": ("sssZZZZZ", "sssZZZZZ"),
    "3s5z_vs_3s6z": ("sssZZZZZ", "sssZZZZZZ"),
    "3s_vs_5z": ("sss", "ZZZZZ"),
    "6h_vs_8z": ("h" * 6, "Z" * 8),
    **{f"smacv2_{count}_units": ("m" * count, "m" * count) for count in (5, 10, 20)},
}

IDS = {
    f"Ocean/SMAX-{name}-v0": {
        "allies": allies,
        "enemies": enemies,
        "smacv2_position_generation": name.startswith("smacv2"),
        "smacv2_unit_type_generation": name.startswith("smacv2"),
    }
    for name, (allies, enemies) in _SIDES.items()
}
