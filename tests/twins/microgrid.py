"""Microgrid in plain Python, from its page in the manual."""

import math
from types import SimpleNamespace

from ocean_envs.core.rng import below
from ocean_envs.games.microgrid.profiles import generated
from tests.twins.base import TwinBase
from tests.twins.drone import noise

DEFAULTS = {
    "capacity": 10.0,
    "max_power": 5.0,
    "charge_efficiency": 0.95,
    "discharge_efficiency": 0.95,
    "self_discharge": 0.002,
    "wear": 0.02,
    "initial_charge": 0.0,
    "load_scale": 1.0,
    "solar_scale": 1.0,
    "price_scale": 1.0,
    "sell_price": 0.05,
    "peak_price": 2.5,
    "load_noise": 0.2,
    "solar_noise": 0.2,
    "price_noise": 0.05,
}
SHARED = ("price_scale", "sell_price", "peak_price")


class Twin(TwinBase):
    def __init__(
        self, seed, num_agents=1, max_episode_steps=-1, data=None, days=7, horizon=24, **arguments
    ):
        self.data, self.horizon = data or generated(), horizon
        self.reward = arguments.pop("reward", "cost")
        self.control = arguments.pop("control", "power")
        self.arguments = DEFAULTS | arguments
        self.hours, self.day = self.data.step / 3600, 86_400 // self.data.step
        self.length = days * self.day
        names = ("load", "solar", "price", "sell_price")
        self.columns = {name: found for name in names if (found := self.data.numbered(name))}
        super().__init__(seed, num_agents, 0, max_episode_steps)

    def draw_params(self, seat, new_world):
        params = {}
        for name, value in self.arguments.items():
            kept = name in SHARED and not new_world
            params[name] = getattr(self.params[0], name) if kept else self.draw(value)
        return SimpleNamespace(**params)

    def reset_world(self):
        self.start = below(self.rng, len(self.data) - self.length + 1)
        self.first = below(self.rng, max(map(len, self.columns.values())))
        self.steps, self.peaks = 0, {"real": 0.0, "idle": 0.0}
        self.stored, self.errors = {}, {}

    def spawn(self, seat):
        self.stored[seat] = self.params[seat].initial_charge * self.params[seat].capacity
        for name in self.columns:
            self.errors[seat, name] = errors = [noise(self.rng, 1)[0]]
            while len(errors) < self.horizon:
                errors.append(self.error_after(errors[-1]))

    def error_after(self, last):
        kept = math.exp(-self.hours / 3)
        return min(max(kept * last + math.sqrt(1 - kept**2) * noise(self.rng, 1)[0], -4), 4)

    def value(self, seat, name, ahead=0):
        if name not in self.columns:
            return self.params[seat].sell_price
        row, columns = self.start + self.steps + ahead, self.columns[name]
        while row >= len(self.data):
            row -= self.day
        scale = getattr(self.params[seat], f"{name.removeprefix('sell_')}_scale")
        return scale * self.data[columns[(self.first + seat) % len(columns)]][row]

    def net(self, seat):
        return self.value(seat, "load") - self.value(seat, "solar")

    def run_battery(self, seat, action):
        params, hours = self.params[seat], self.hours
        self.stored[seat] *= 1 - params.self_discharge * hours / 24
        asked = abs(action) * params.max_power * hours
        if action > 0:
            taken = min(asked, (params.capacity - self.stored[seat]) / params.charge_efficiency)
            self.stored[seat] += taken * params.charge_efficiency
            return taken / hours
        given = min(asked, self.stored[seat] * params.discharge_efficiency)
        self.stored[seat] -= given / params.discharge_efficiency
        return -given / hours

    def asked(self, seat, action):
        """All modes but the rule's, which is compared with the bot."""
        if self.control == "power":
            return action[0]
        most, net = self.params[seat].max_power, self.net(seat)
        top = net + (self.peaks["real"] - sum(map(self.net, self.seats))) / len(self.seats)
        top = top if self.params[seat].peak_price else math.inf
        lifted, bought = top + 0.05 * most, max(net, 0)
        drawn = [net, 0, min(bought, top), min(bought, lifted), top, lifted, -math.inf][action]
        return min(max((drawn - net) / most, -1), 1)

    def bills(self, powers, which):
        flows = [self.net(seat) + powers[seat] for seat in self.seats]
        rise = max(sum(flows) - self.peaks[which], 0)
        self.peaks[which] += rise
        for seat, flow in enumerate(flows):
            params = self.params[seat]
            cost = flow * self.hours * self.value(seat, "price" if flow > 0 else "sell_price")
            if powers[seat] < 0:
                cost -= powers[seat] * self.hours * params.wear
            if rise and flow > 0:
                cost += params.peak_price * rise * flow / sum(each for each in flows if each > 0)
            yield cost

    def step_world(self, actions):
        powers = [self.run_battery(seat, self.asked(seat, actions[seat])) for seat in self.seats]
        costs = list(self.bills(powers, "real"))
        idle = list(self.bills([0] * len(powers), "idle"))
        self.steps += 1
        for seat, agent in enumerate(self.agents):
            agent.score += idle[seat] - costs[seat]
            agent.reward = -costs[seat] + (idle[seat] if self.reward == "saving" else 0)
            agent.terminated = self.steps == self.length
            for name in self.columns:
                errors = self.errors[seat, name]
                self.errors[seat, name] = [*errors[1:], self.error_after(errors[-1])]

    def observe(self, seat):
        params, count = self.params[seat], len(self.seats)
        time = (self.data.time[0] + (self.start + self.steps) * self.data.step).item()
        angle = 2 * math.pi * (time.hour + time.minute / 60) / 24
        seen = [self.stored[seat] / params.capacity]
        seen += [self.value(seat, "load"), self.value(seat, "solar"), self.net(seat)]
        seen += [self.value(seat, "price"), self.value(seat, "sell_price")]
        seen += [each / count for each in (sum(map(self.net, self.seats)), *self.peaks.values())]
        seen += [1 - self.steps / self.length, math.sin(angle), math.cos(angle), time.weekday() > 4]
        seen += [params.capacity, params.max_power]
        seen += [params.charge_efficiency * params.discharge_efficiency]
        seen += [params.wear, params.peak_price]
        for name in self.columns:
            spread = getattr(params, f"{name.removeprefix('sell_')}_noise")
            for ahead, error in enumerate(self.errors[seat, name], 1):
                seen.append(self.value(seat, name, ahead) * max(1 + spread * error, 0))
        return seen
