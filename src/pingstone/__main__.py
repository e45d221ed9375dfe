from pingstone.cli import main

main()
