"""One queue for every check that is not a single call: lists, watches and the monitor.

    many, async_many         check_many       watcher, async_watcher   watch
      list_run               one pass           watching               events, kept for a consumer
         |                                      rounds                 each server in its turn,
         |                                         |                   by schedule, blame/, events/
         '------------------> core <---------------'
                                dispatcher      concurrency and rate
                                retries         again, if the failure was ours
                                turns           per_server, throttles, and silent gateways

`core` has the thread. The parts below it and `rounds` run on its loop, and open no socket, so they
are tested on a fake clock.
"""
