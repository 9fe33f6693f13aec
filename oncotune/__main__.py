from oncotune.cli.commands import main

main()
