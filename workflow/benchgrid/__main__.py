from benchgrid.cli import main

main()
