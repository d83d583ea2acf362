mod circuits;
mod compute;
mod credentials;
mod parser;
mod stage;
