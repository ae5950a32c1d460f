# What the HTML page needs: its plotting library, and a browser to test it in.
.PHONY: page-packages browser-packages

build build-tests: page-packages
test: browser-packages

page-packages:
	@scripts/apt-install.sh page

# Ubuntu has Chromium only as a snap. The page's tests say that they are skipped where there is none.
browser-packages:
	@if grep -qsx ID=debian /etc/os-release; then scripts/apt-install.sh browser; fi
