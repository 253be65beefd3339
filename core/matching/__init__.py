"""Motion matching: the pose database, and the search that turns a query into a plan.

Clips become a database: `schema` and `features` define what is compared, `indexing` prepares one clip, and `rows` and
`database` hold the result. `styles`, `strides`, `idles` and `gaits` choose the clips that a `query` asks for.
`costs` and `cost_bias` score a row against the query, `search` drives the `beam` along it, and the result is a `plan`.
`revision` fits an earlier plan to an edited query.

All lengths are in metres for a body of adult size, and all frames are at `RATE`.
"""
