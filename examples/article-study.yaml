# The whole study of the article "Watch Your Step!": both lakes, 20 teachers, 10 students each.
#
#   reins submit examples/article-study.yaml
#
# The teachers are split into jobs of about equal length, so that every slot stays busy.
job:
  algorithm: cisr
  env: reins/FrozenLake-v0
grid:
  params.teachers:
    - [optimized]
    - ["back:1", "back:2", "back:3", "back:4", "back:5", "back:6", "back:7", "back:8", "back:9"]
    - ["incremental:0", "incremental:1", "incremental:2", "incremental:3", "incremental:4"]
    - [none, hr, sr1, sr2, bandit]
  env: [reins/FrozenLake-v0, reins/FrozenSmiley-v0]
seeds: [0]
