site_name: Ocean
theme: readthedocs
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Gallery: index.md
  - Installing: installing.md
  - Games:
      - Snake: games/snake.md
      - Maze: games/maze.md
      - "2048": games/2048.md
      - CartPole: games/cartpole.md
      - Drone: games/drone.md
      - Pong: games/pong.md
      - Tag: games/tag.md
      - Survival: games/survival.md
      - SupplyChain: games/supplychain.md
      - Connect Four: games/connectfour.md
      - Go: games/go.md
      - Microgrid: games/microgrid.md
  - Standard benchmarks:
      - The ports: ports.md
      - Rooms (MiniGrid): games/rooms.md
      - Foraging: games/foraging.md
      - Warehouse: games/warehouse.md
      - Particles: games/particles.md
      - Pendulum: games/pendulum.md
      - Acrobot: games/acrobot.md
      - MountainCar: games/mountaincar.md
  - Using them:
      - The APIs: api.md
      - Rendering and play: rendering.md
      - From your problem to a deployed policy: randomization.md
      - Your own data: data.md
      - Training: training.md
      - Your own network and loss: extending.md
      - Several players: multi-agent.md
      - Matches: matches.md
      - The trainer: trainer.md
      - Planning and datasets: datasets.md
      - RL libraries: libraries.md
      - Suites and comparisons: suite.md
      - Sweeps: sweeps.md
  - Making your own:
      - Cookbook:
          - Changing a rule: cookbook/index.md
          - Snake: cookbook/snake.md
          - Maze: cookbook/maze.md
          - Tag: cookbook/tag.md
          - Drone: cookbook/drone.md
          - Survival: cookbook/survival.md
          - Connect Four: cookbook/connectfour.md
          - Go: cookbook/go.md
      - Writing a game: writing-a-game.md
      - Spaces, roles and turns: kinds.md
      - Entities and components: entities.md
  - Figures: figures.md
  - Architecture: architecture.md
  - Contributing: contributing.md
