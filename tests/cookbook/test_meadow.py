import gymnasium as gym
import pytest

from tests.cookbook.forks import edited_fork


@pytest.fixture(scope="module")
def fork(tmp_path_factory):
    return edited_fork("meadow", tmp_path_factory.mktemp("meadow"))


@pytest.mark.parametrize("num_agents", [1, 16])
def test_stamina_is_inherited_and_sets_the_length_of_a_life(fork, num_agents):
    envs = gym.make_vec(fork, num_agents, num_agents=num_agents, lifespan=40, mutation=0)
    envs.reset(seed=0)
    founders = envs.arrays["creatures"]["genome"]["traits"]["stamina"][0].copy()
    assert (founders[:num_agents] == 128).all()
    for _ in range(60):
        envs.step(envs.bot_actions())
    wild = envs.arrays["creatures"][0, num_agents : envs.arrays["creatures_count"][0]]
    stamina = wild["genome"]["traits"]["stamina"].astype(int)
    assert (stamina == founders[num_agents + wild["founder"]]).all() and wild["generation"].any()
    assert (wild["age"] <= 40 * stamina // 128).all() and wild["age"].max() > 40
