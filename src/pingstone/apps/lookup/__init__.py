"""The look-up service behind `pingstone api`: it checks servers for callers who speak only HTTP.

A request passes through these modules in order:

    app        counts it against its caller's rate limit, and finds its route
    routes/    one module for each family of routes: the two public services', ours, and the page
    questions  reads its address and parameters, so that every spelling makes the same question
    cache      gives a recent answer, or joins a check in flight, or starts one
    checker    makes the check on the engine, within the `limits` and the rules of `privacy`
    trimming   cuts what the server said down to a size that is cheap to keep and to render
    responses  renders the answer once, and sends it with the headers that HTTP caches need

Callers are strangers, and so are the servers that they name. Whatever callers have in common is
therefore bounded, and given out so that no one of them can take it all: the checks in flight, the
dials to one machine, and the thread that renders.
"""
