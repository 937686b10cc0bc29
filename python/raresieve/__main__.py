from raresieve.cli import main

main()
