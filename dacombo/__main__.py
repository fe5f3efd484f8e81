from dacombo.cli.main import console

console()
