import pickle

import gymnasium as gym
import numpy as np
import pytest

from ocean_envs.core.series import read_series
from ocean_envs.games.microgrid.profiles import generated
from ocean_envs.games.microgrid.rules import Mode
from ocean_envs.testing import check_game
from tests.support import assert_twin_agrees, trajectory_hash
from tests.twins.microgrid import Twin

ID = "Ocean/Microgrid-v0"
CHARGE, LOAD, PEAK, FORECASTS = 0, 1, 7, 18  # places in an observation
IDEAL = {"charge_efficiency": 1, "discharge_efficiency": 1, "self_discharge": 0, "wear": 0}
IDEAL |= {"peak_price": 0, "sell_price": 0.05, "price_noise": 0, "load_noise": 0, "solar_noise": 0}
RANGES = {
    "capacity": (2.0, 20.0),
    "max_power": (1.0, 8.0),
    "charge_efficiency": (0.7, 1.0),
    "discharge_efficiency": (0.7, 1.0),
    "self_discharge": (0.0, 0.3),
    "wear": (0.0, 0.05),
    "initial_charge": (0.0, 1.0),
    "load_scale": (0.5, 2.0),
    "solar_scale": (0.0, 2.0),
    "price_scale": (0.5, 2.0),
    "peak_price": (0.0, 4.0),
    "load_noise": (0.0, 1.0),
    "solar_noise": (0.0, 1.0),
    "price_noise": (0.0, 0.3),
}


def day(minutes=60, **columns):
    """A day of data. Each column repeats what it is given."""
    time = np.arange("2024-01-15", "2024-01-16", minutes, dtype="M8[m]")
    columns = {"solar": 0, "price": 0.2} | columns
    return {"time": time} | {name: np.resize(each, len(time)) for name, each in columns.items()}


def market(days=3):
    """Quarter hours for two sites, with prices that go below zero and below the selling price."""
    rng = np.random.default_rng(0)
    time = np.datetime64("2024-03-08", "m") + 15 * np.arange(96 * days)
    price = rng.uniform(-0.02, 0.4, len(time))
    columns = {"load": rng.uniform(0, 4, (len(time), 2)), "solar": rng.uniform(0, 3, len(time))}
    columns |= {"price": price, "sell_price": 0.5 * price + rng.uniform(-0.02, 0.01, len(time))}
    return read_series({"time": time} | columns)


def play(data, actions, **arguments):
    """The observations and the rewards after each step, as [step, seat]."""
    actions = np.array(actions, np.float32).reshape(len(actions), -1, 1)
    arguments = IDEAL | {"days": 1, "random_start": False} | arguments
    envs = gym.make_vec(ID, actions.shape[1], num_agents=actions.shape[1], data=data, **arguments)
    envs.reset(seed=0)
    observations, rewards, *_ = zip(*map(envs.step, actions), strict=True)
    return np.array(observations).squeeze(), np.array(rewards).squeeze()


def near(values):
    return pytest.approx(np.array(values), abs=1e-5)


# ---- Rules


def test_the_grid_makes_up_the_difference_at_two_prices():
    _, rewards = play(day(load=2, solar=[0, 5, 0, 0]), [0, 0, 0.6, -0.2])
    assert rewards == near([-2 * 0.2, 3 * 0.05, -5 * 0.2, -1 * 0.2])


def test_a_battery_stops_when_it_is_full_or_empty():
    seen, rewards = play(day(load=9), [1, 1, 1, -1, -1, -1], capacity=8)
    assert seen[:, CHARGE] == near([5 / 8, 1, 1, 3 / 8, 0, 0])
    assert rewards / -0.2 == near([14, 12, 9, 4, 6, 9])


def test_energy_is_lost_each_way_and_what_comes_out_wears_it():
    losses = {"charge_efficiency": 0.8, "discharge_efficiency": 0.5, "wear": 0.03}
    seen, rewards = play(day(load=9), [1, -1], **losses)
    assert seen[:, CHARGE] == near([0.4, 0])
    assert rewards == near([-14 * 0.2, -7 * 0.2 - 2 * 0.03])


def test_a_short_step_moves_and_leaks_less():
    seen, rewards = play(day(15, load=1), [1, 0], self_discharge=0.96)
    assert seen[:, CHARGE] == near([0.125, 0.125 * 0.99])
    assert rewards == near([-6 * 0.2 / 4, -0.2 / 4])


def test_the_peak_is_paid_for_as_it_rises():
    seen, rewards = play(day(load=[2, 1, 5, 5], price=0), [0, 0, 0, 0.2], peak_price=3)
    assert seen[:, PEAK] == near([2, 2, 5, 6])
    assert rewards == near([-6, 0, -9, -3])


def test_sites_share_the_feeders_peak_by_what_they_buy():
    data = day(load_1=[1, 0], load_2=[3, 9], load_3=[-2, -7], price=0)
    seen, rewards = play(data, np.zeros((2, 3)), peak_price=1, sell_price=0)
    assert rewards == near([[-0.5, -1.5, 0], [0, 0, 0]])
    assert seen[..., PEAK] == near(np.full((2, 3), 2 / 3))


def test_an_episode_is_a_billing_period_and_its_score_the_saving():
    def episode(policy, **arguments):
        env = gym.make(ID, days=2, **arguments)
        env.reset(seed=5)
        steps = [env.step(policy(env.unwrapped)) for _ in range(48)]
        assert [step[2] for step in steps] == [False] * 47 + [True]
        return steps[-1][-1]

    idle, bot = episode(lambda _: np.zeros(1, np.float32)), episode(lambda env: env.bot_actions())
    assert idle["score"] == 0 and bot["score"] > 1
    assert [-bot["episode_return"], idle["cost"] - bot["score"]] == near([bot["cost"]] * 2)
    saving = episode(lambda env: env.bot_actions(), reward="saving")
    assert saving["episode_return"] == near(bot["score"])


@pytest.mark.parametrize(
    "arguments",
    [
        {"days": 2},
        RANGES | {"days": 1, "num_agents": 3, "reward": "saving", "sell_price": (-0.1, 0.3)},
        RANGES | {"days": 3, "num_agents": 2, "data": market(), "horizon": 5},
    ],
    ids=["plain", "ranges", "market"],
)
def test_the_twin_agrees(arguments):
    assert assert_twin_agrees(ID, Twin, 300, tolerance=2e-4, **arguments) >= 2


# ---- Modes and the shaped reward


@pytest.mark.parametrize("peak_price", [0, 2.5])
def test_the_twin_agrees_on_the_modes(peak_price):
    arguments = RANGES | {"data": market(), "days": 3, "num_agents": 2, "peak_price": peak_price}
    envs = gym.make_vec(ID, 2, control="mode", **arguments)
    twin = Twin(0, control="mode", **arguments)
    envs.reset(seed=0)
    for modes in np.random.default_rng(0).integers(Mode.RULE, size=(250, 2)):
        ours, theirs = envs.step(modes), twin.step(modes.tolist())
        for mine, other in zip(ours[:2], theirs[:2], strict=True):
            np.testing.assert_allclose(mine, other, 2e-4, 2e-4)


def test_the_bot_is_the_same_under_either_control():
    def rewards(control):
        envs = gym.make_vec(ID, 4, control=control, num_agents=2, num_bots=1, **RANGES)
        envs.reset(seed=0)
        return [envs.step(envs.unwrapped.bot_actions())[1].tolist() for _ in range(200)]

    assert rewards("mode") == rewards("power")


@pytest.mark.parametrize("agents", [1, 3])
def test_shaped_rewards_add_up_to_the_saving(agents):
    arguments = RANGES | {"initial_charge": 0, "data": market(), "days": 2, "num_agents": agents}
    envs = gym.make_vec(ID, 6, reward="shaped", **arguments)
    envs.reset(seed=0)
    envs.action_space.seed(0)
    total = sum(envs.step(envs.action_space.sample())[1] for _ in range(192))
    assert total == pytest.approx(envs.unwrapped.arrays["agents"]["score"].ravel(), abs=1e-3)


def test_shaping_credits_cheap_energy_at_once():
    data = day(load=9, price=[0.1, 0.3])
    assert play(data, [1, -1], reward="saving")[1] == near([-0.5, 1.5])
    assert play(data, [1, -1], reward="shaped")[1] == near([0.5, 0.5])


def test_shaping_charges_only_for_a_peak_that_could_be_avoided():
    data = day(load=[1] * 23 + [8], price=0)  # with 5 kW from the battery, the peak is at least 3
    idle, below, above = (
        play(data, [share, 0], reward="shaped", peak_price=1)[1][0] for share in (0, 0.4, 0.6)
    )
    assert [below - idle, above - idle] == near([0, -1])


# ---- Forecasts


def test_a_forecast_has_its_stated_error_and_never_changes():
    envs = gym.make_vec(ID, 2000, data=day(load=2, solar=4), days=1, solar_noise=0.1)
    before = envs.reset(seed=0)[0][:, FORECASTS:].reshape(-1, 3, 24)
    after = envs.step(envs.bot_actions())[0][:, FORECASTS:].reshape(-1, 3, 24)
    assert (after[..., :-1] == before[..., 1:]).all()
    errors = (after / np.array([2, 4, 0.2])[:, None] - 1) / np.array([0.2, 0.1, 0.05])[:, None]
    assert np.abs(errors.mean(0)).max() < 0.1 and np.abs(errors.std(0) - 1).max() < 0.07


def test_nothing_past_the_forecast_reaches_an_agent_or_the_bot():
    def start(load):
        envs = gym.make_vec(ID, data=day(load=load, price=[0.1, 0.5]), days=1, horizon=6)
        return envs.reset(seed=0)[0].tolist(), envs.bot_actions().tolist()

    assert start([1] * 24) == start([1] * 7 + [50] * 17) != start([1] * 6 + [50] * 18)


# ---- The bot and the keys


def test_the_bot_stores_sunshine_and_buys_cheaply_for_dear_hours():
    def charges(**columns):
        envs = gym.make_vec(ID, data=day(**columns), days=1, **IDEAL)
        envs.reset(seed=0)
        return [10 * envs.step(envs.bot_actions())[0][0, CHARGE] for _ in range(5)]

    assert charges(load=1, solar=[3, 0, 0, 0]) == near([2, 1, 0, 0, 2])
    assert charges(load=2, price=[0.1, 0.1, 0.5, 0.5] + [0.1] * 20) == near([4, 4, 2, 0, 0])


def test_a_key_follows_the_load():
    envs = gym.make_vec(ID, data=day(load=1, solar=3), days=1)
    envs.reset(seed=0)
    held = [{"follow the load"}, {"discharge"}, set()]
    actions = [envs.game.key_action(envs.arrays, 0, 0, frozenset(keys))[0] for keys in held]
    assert actions == near([0.4, -0.5, 0])


# ---- Data


def test_generated_data_has_days_and_seasons():
    data = generated()
    solar, price = (data[name].reshape(2, 365, 24) for name in ("solar_1", "price"))
    assert not solar[..., [0, 1, 2, 22, 23]].any()
    assert solar[:, 150:200].mean() > 2 * solar[:, :30].mean()
    assert price.mean((0, 1)).argmax() in (18, 19) and price.min() > 0.05


def test_a_split_by_date_keeps_later_rows_out_of_episodes_and_forecasts():
    time = np.arange("2024-01-01", "2024-01-07", dtype="M8[h]")
    data = {"time": time, "load": np.arange(144), "solar": np.zeros(144), "price": np.ones(144)}
    for dates, rows in (({"end": "2024-01-04"}, (0, 71)), ({"start": "2024-01-04"}, (72, 143))):
        envs = gym.make_vec(ID, 500, data=data, days=1, load_noise=0, **dates)
        seen = [envs.reset(seed=0)[0], *(envs.step(envs.bot_actions())[0] for _ in range(24))]
        loads = np.array(seen)[..., [LOAD, *range(FORECASTS, FORECASTS + 24)]]
        assert (loads.min(), loads.max()) == rows


def test_arrays_a_dataframe_and_a_spreadsheets_file_play_alike(tmp_path):
    pandas = pytest.importorskip("pandas")
    arrays, path = day(load=[1.5, 2.25], solar=[0, 0.5, 3]), tmp_path / "site.csv"
    frame = pandas.DataFrame(arrays)
    text = frame.rename(columns=str.upper).to_csv(
        sep=";", decimal=",", index=False, date_format="%d.%m.%Y %H:%M"
    )
    path.write_text(f"Our site;;;\n;;;\n{text}")
    hashes = {trajectory_hash(ID, 30, data=each, days=1) for each in (arrays, frame, path)}
    assert len(hashes) == 1


def test_worlds_share_one_copy_and_a_snapshot_names_its_data():
    ours, other = market(30), market(31)
    envs = gym.make_vec(ID, 8, data=ours)
    envs.reset(seed=0)
    assert gym.make_vec(ID, 2, data=ours).game.profiles.table is envs.game.profiles.table
    assert len(envs.snapshot()) < ours["price"].nbytes
    for data in (other, None):
        with pytest.raises(ValueError, match=f"taken with data=.*digest {ours.digest}"):
            gym.make_vec(ID, 8, data=data).restore(envs.snapshot())
    assert pickle.loads(pickle.dumps(envs)).snapshot() == envs.snapshot()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"data": {"load": [1], "solar": [1], "price": [1]}}, "needs a column time"),
        ({"data": day(120, load=1)}, "2:00:00 apart"),
        ({"data": day(7, load=1)}, "must make a day"),
        ({"data": day(load=1), "days": 2}, "days=2 needs 48 rows, and the arrays has 24"),
        ({"data": day(load=[1, np.nan])}, "data: .*row 1: load has no value"),
        ({"data": day(load=[1, 2e6])}, "load is 2e.06 at 2024-01-15 01:00"),
        ({"data": day(**{"load (kVA)": 1})}, "convert it to kW"),
        ({"data": day(load=1, **{"sell price (EUR)": 1})}, "convert it to /kWh"),
        ({"data": day(load_1=1, load_2=1, sell_price_1=1)}, "one for each"),
        ({"data": day(load=1, sell_price=0), "sell_price": 0.1}, "leave that argument out"),
        ({"data": "no such.csv"}, "data: cannot read"),
        ({"start": "2030-01-01"}, "from 2021-01-01 to 2022-12-31 23:00, and none"),
        ({"end": "1 May"}, "end must be a date"),
    ],
)
def test_data_that_cannot_be_played_is_refused_by_its_cause(arguments, message):
    with pytest.raises(ValueError, match=message):
        gym.make_vec(ID, **{"days": 1} | arguments)


@pytest.mark.parametrize("more", [{}, {"control": "mode", "reward": "shaped"}])
def test_it_conforms_on_a_users_data(more):
    check_game(ID, steps=30, data=market(), days=1, num_agents=2, num_bots=1, **RANGES | more)


@pytest.mark.golden
def test_golden_trajectories():
    assert generated().digest == "1557c6d80ef182da"
    assert trajectory_hash(ID) == "0bf8e4a11374cb34"
    assert trajectory_hash(ID, num_agents=3, num_bots=1, days=2, **RANGES) == "2a6be5bbef4e8d36"
