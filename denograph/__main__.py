from denograph.api.cli import main

main()
