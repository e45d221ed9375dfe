"""The programs that run for days. They are built on the library, which never imports them."""
