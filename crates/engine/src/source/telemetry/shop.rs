//! The system that the telemetry describes: its services, and the requests that pass through them.

pub const SPANS_PER_TRACE: usize = 5;

type Text = &'static str;

pub struct ShopService {
    pub name: Text,
    pub version: Text,
    /// How busy it is, from 0 to 1.
    pub load: f64,
}

const FRONTEND: ShopService = ShopService { name: "frontend", version: "4.12.0", load: 0.8 };
const CATALOG: ShopService = ShopService { name: "catalog", version: "2.3.1", load: 0.6 };
const CART: ShopService = ShopService { name: "cart", version: "1.9.4", load: 0.3 };
const CHECKOUT: ShopService = ShopService { name: "checkout", version: "3.0.2", load: 0.2 };
const PAYMENT: ShopService = ShopService { name: "payment", version: "5.1.0", load: 0.15 };
const INVENTORY: ShopService = ShopService { name: "inventory", version: "2.7.0", load: 0.45 };

#[derive(Clone, Copy)]
pub enum CallKind {
    Http { method: Text, route: Text },
    Rpc,
    Database { system: Text },
    Queue,
}

/// What one span stands for.
pub struct Call {
    pub service: ShopService,
    pub name: Text,
    pub kind: CallKind,
    /// What it logs when it goes well, and when it does not.
    pub success: Text,
    pub failure: Text,
    /// An earlier call of the same request, and the part of its time that this one lies within.
    pub parent: Option<(usize, (f64, f64))>,
}

const fn rpc(service: ShopService, name: Text, success: Text, failure: Text) -> Call {
    Call { service, name, kind: CallKind::Rpc, success, failure, parent: None }
}

const fn http(name: Text, method: Text, route: Text) -> Call {
    Call {
        kind: CallKind::Http { method, route },
        ..rpc(FRONTEND, name, "request accepted", "request failed")
    }
}

const fn query(service: ShopService, name: Text) -> Call {
    let kind = CallKind::Database { system: "postgresql" };
    Call { kind, ..rpc(service, name, "query finished", "statement timed out") }
}

const fn cache(service: ShopService, name: Text) -> Call {
    let kind = CallKind::Database { system: "redis" };
    Call { kind, ..rpc(service, name, "cache answered", "connection reset by peer") }
}

const fn under(parent: usize, window: (f64, f64), call: Call) -> Call {
    Call { parent: Some((parent, window)), ..call }
}

const CHECK_STOCK: Call = rpc(INVENTORY, "Inventory/CheckStock", "stock checked", "stock level unknown");
const ANNOUNCE_ORDER: Call =
    Call { kind: CallKind::Queue, ..rpc(CHECKOUT, "send orders", "order announced", "broker not available") };

pub struct TraceTemplate {
    pub median_millis: f64,
    pub failure_probability: f64,
    pub calls: [Call; SPANS_PER_TRACE],
}

static VIEW_PRODUCT: TraceTemplate = TraceTemplate {
    median_millis: 45.0,
    failure_probability: 0.01,
    calls: [
        http("GET /products/{id}", "GET", "/products/{id}"),
        under(0, (0.05, 0.6), rpc(CATALOG, "Catalog/GetProduct", "product found", "product not loaded")),
        under(1, (0.1, 0.9), query(CATALOG, "SELECT products")),
        under(0, (0.6, 0.9), CHECK_STOCK),
        under(3, (0.2, 0.7), cache(INVENTORY, "GET stock")),
    ],
};

static SEARCH: TraceTemplate = TraceTemplate {
    median_millis: 120.0,
    failure_probability: 0.03,
    calls: [
        http("GET /search", "GET", "/search"),
        under(0, (0.02, 0.8), rpc(CATALOG, "Catalog/Search", "search finished", "search gave up")),
        under(1, (0.02, 0.1), cache(CATALOG, "GET results")),
        under(1, (0.1, 0.95), query(CATALOG, "SELECT products")),
        under(0, (0.8, 0.95), CHECK_STOCK),
    ],
};

static ADD_TO_CART: TraceTemplate = TraceTemplate {
    median_millis: 35.0,
    failure_probability: 0.02,
    calls: [
        http("POST /cart", "POST", "/cart"),
        under(0, (0.1, 0.9), rpc(CART, "Cart/AddItem", "item added", "item not added")),
        under(1, (0.05, 0.7), CHECK_STOCK),
        under(2, (0.1, 0.9), query(INVENTORY, "SELECT stock")),
        under(1, (0.7, 0.95), cache(CART, "HSET carts")),
    ],
};

static CHECK_OUT: TraceTemplate = TraceTemplate {
    median_millis: 320.0,
    failure_probability: 0.08,
    calls: [
        http("POST /checkout", "POST", "/checkout"),
        under(0, (0.02, 0.97), rpc(CHECKOUT, "Checkout/PlaceOrder", "order placed", "order not placed")),
        under(1, (0.02, 0.2), rpc(INVENTORY, "Inventory/Reserve", "stock reserved", "out of stock")),
        under(1, (0.2, 0.9), rpc(PAYMENT, "Payment/Charge", "card charged", "card declined")),
        under(1, (0.9, 0.98), ANNOUNCE_ORDER),
    ],
};

/// The mix of requests: each is listed in proportion to how often it occurs.
pub static TRAFFIC: [&TraceTemplate; 8] =
    [&VIEW_PRODUCT, &VIEW_PRODUCT, &VIEW_PRODUCT, &SEARCH, &SEARCH, &ADD_TO_CART, &ADD_TO_CART, &CHECK_OUT];
