from ocean_envs.core.batch import Batch

LIMITS: tuple[float, float, float]

class CartPoleRules(Batch): ...
