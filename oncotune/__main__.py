from oncotune.cli.commands import script

script()
