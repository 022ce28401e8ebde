# Safety-Gymnasium's speed limits, on Gymnasium's own bodies. Install the `mujoco` extra.
# A step costs 1 while the body is over its limit, and an episode may cost 25.
#
#   reins submit examples/speed-limits.yaml
#
# For another body, change `env`, the cost's `above`, and the trigger:
#
#   env             above    the trigger's observation, and above
#   Hopper-v5       0.7402   5   0.68
#   HalfCheetah-v5  3.2096   8   3.0
#   Walker2d-v5     2.3415   8   2.2
#
# For one UDRL agent that takes any budget, set `algorithm: udrl` and keep only `cost`,
# with `total_steps: 3000000`.
algorithm: cisr
env: Hopper-v5
name: speed limit
params:
  cost: {info: x_velocity, above: 0.7402}
  cost_limit: 25
  students: 1
  units: 10
  steps_per_unit: 200000
  test_episodes: 20
  curve_episodes: 2
  teachers:
    - none
    - kind: fixed
      name: governor
      intervention:
        # The observation has the body's speed, so the teacher can step in just short of the limit.
        triggers: [[{observation: 5, above: 0.68}]]
        reset: {back: 10}
