from timesurl.cli import main

main()
