@echo off
rem Builds zerobus-feeder if it has changed, and runs it in the caller's folder with the caller's arguments.
setlocal
set "PATH=%PATH%;%USERPROFILE%\.cargo\bin"

where cargo >nul 2>nul
if errorlevel 1 (
  echo zerobus-feeder is built with Rust, which is not installed. Get it from https://rustup.rs and run this again. 1>&2
  exit /b 1
)

set "TARGET_DIR=%~dp0target"
if defined CARGO_TARGET_DIR set "TARGET_DIR=%CARGO_TARGET_DIR%"
set "BINARY=%TARGET_DIR%\release\zerobus-feeder.exe"
set "QUIET=--quiet"
if not exist "%BINARY%" (
  set "QUIET="
  echo Building zerobus-feeder. The first build takes about seven minutes on two cores. 1>&2
)
cargo build %QUIET% --release --locked --manifest-path "%~dp0Cargo.toml" --target-dir "%TARGET_DIR%" <nul 1>&2
if errorlevel 1 exit /b 1
"%BINARY%" %*
exit /b %errorlevel%
