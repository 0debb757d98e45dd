# Wider tolerances, which apply only if the processor or a package differs from the reference's.
#
# Rounding can break a near tie between two units the other way, and training then takes another
# course. These are the values in which that happened when the study was compiled for another
# instruction set. Under each pattern for a run's name are patterns for the names of its values.
# At most `count` values of a list may change, each by at most `absolute` or `relative`.

# Car is a regular grid of attribute codes, so it is full of ties.
gasom-car:
  "*topographic_error*": &car_topographic_error {count: 3, absolute: 0.015}
  "* te[48]": *car_topographic_error
  "* te_formula": *car_topographic_error
  "* units_*": {count: 3, relative: 0.1}
  "page output *": {count: 12, absolute: 0.015}
  "*": {count: 3, relative: 0.028}
# One candidate that changes can lead the roulette wheel to other parents.
gasom-landscape:
  "metric *": {count: 1, absolute: 0.02}
  "sample *": {count: 3, absolute: 0.04}
  "table trials, *": {count: 4, absolute: 0.15}
  "page output *": {count: 3, relative: 0.02}
gasom-searches:
  "*ratio": {count: 3, relative: 0.005}
  "page output *": {count: 3, absolute: 0.001}
# These summarize the runs above, and may change in the last digit.
gasom-results: &summary
  "table claims, effect": &estimate {count: 10, absolute: 0.003}
  "table claims, low": *estimate
  "table claims, high": *estimate
  "table claims, agreement": *estimate
  "page output *": {count: 4, absolute: 0.003}
claims: *summary
conclusion: *summary
gasom-*:
  "*mean_fitness": {count: 3, relative: 0.01}

# Neurons that have merged are equally near to a row, so either may win it.
soli-[1-7]:
  "metric winning_printed": {count: 1, absolute: 2}
  "page output *": {count: 1, relative: 0.025}
soli-results:
  "page output *": {count: 2, relative: 0.025}

# The embeddings of SOLI() and of its peers amplify rounding in every seed.
clustering:
  "* ari": &mean_score {count: 3, absolute: 0.015}
  "table scores, score": {count: 30, absolute: 0.08}
  "page output 1": {count: 6, absolute: 0.03}
text:
  "* ari": *mean_score
  "table scores, score": {count: 36, absolute: 0.2}
  "page output [123]": {count: 21, relative: 0.2}
