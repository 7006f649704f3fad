from conbrio.cli import main

main()
