//! The choice of transport and compression.

use std::fmt;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum TransportKind {
    #[default]
    GrpcJson,
    GrpcProto,
    Arrow,
    Rest,
    Otlp,
}

impl TransportKind {
    pub const ALL: [Self; 5] = [Self::GrpcJson, Self::GrpcProto, Self::Arrow, Self::Rest, Self::Otlp];
    /// The transports that carry rows of any schema.
    pub const FOR_ROWS: [Self; 4] = [Self::GrpcJson, Self::GrpcProto, Self::Arrow, Self::Rest];

    pub fn name(self) -> &'static str {
        match self {
            Self::GrpcJson => "grpc-json",
            Self::GrpcProto => "grpc-proto",
            Self::Arrow => "arrow",
            Self::Rest => "rest",
            Self::Otlp => "otlp",
        }
    }

    /// Whether rows travel on long-lived ordered streams, as opposed to a call for each request.
    pub fn is_streaming(self) -> bool {
        !matches!(self, Self::Rest | Self::Otlp)
    }

    pub fn supports(self, compression: Compression) -> bool {
        match compression {
            Compression::None => true,
            Compression::Zstd | Compression::Lz4 => self == Self::Arrow,
            Compression::Gzip => self == Self::Otlp,
        }
    }
}

impl fmt::Display for TransportKind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(self.name())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Compression {
    #[default]
    None,
    Zstd,
    Lz4,
    Gzip,
}
