"""The attributes of Gymnasium's Acrobot."""

from ocean_envs.core.imitation import Fields, Fixed, Imitation, Setting
from ocean_envs.games.acrobot.rules import LIMITS


class Original(Imitation):
    package = "gymnasium"
    absent = "SCREEN_DIM"

    state = Fields("joints.angle1", "joints.angle2", "joints.spin1", "joints.spin2")
    LINK_LENGTH_1 = Setting("link_length_1")
    LINK_MASS_1 = Setting("link_mass_1")
    LINK_MASS_2 = Setting("link_mass_2")
    LINK_COM_POS_1 = Setting("link_com_pos_1")
    LINK_COM_POS_2 = Setting("link_com_pos_2")
    LINK_MOI = Setting("link_moi")
    dt = Setting("dt")
    torque_noise_max = Setting("torque_noise_max")
    book_or_nips = Setting("book_or_nips")
    LINK_LENGTH_2 = Fixed(1.0)
    MAX_VEL_1 = Fixed(LIMITS[1])
    MAX_VEL_2 = Fixed(LIMITS[2])
    AVAIL_TORQUE = Fixed(lambda game: (-game.config.torque, 0.0, game.config.torque))
    actions_num = Fixed(3)
