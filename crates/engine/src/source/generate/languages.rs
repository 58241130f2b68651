//! Names of people and streets, as they are common where a language is spoken. Changing a list changes the rows
//! of every seed.

use std::sync::LazyLock;

use super::words::{Words, listed};
use crate::buffers::Snippet;

/// A person's names are single ASCII words with one capital, and no two languages share one.
pub struct Language {
    pub name: &'static str,
    pub given_names: Vec<Snippet>,
    pub family_names: Vec<Snippet>,
    pub streets: Vec<Snippet>,
    pub is_number_first: bool,
    pub max_house_number: u64,
}

pub static ALL_GIVEN_NAMES: Words =
    Words::new(|| languages().into_iter().flat_map(|it| it.given_names).collect());
pub static ALL_FAMILY_NAMES: Words =
    Words::new(|| languages().into_iter().flat_map(|it| it.family_names).collect());
pub static LANGUAGES: LazyLock<Vec<Language>> = LazyLock::new(languages);

fn languages() -> Vec<Language> {
    vec![
        Language {
            name: "English",
            given_names: listed(
                "Aaron, Abigail, Adam, Alice, Amelia, Andrew, Anthony, Ashley, Ava, Benjamin, Brandon, \
                 Brian, Caleb, Charlotte, Chloe, Christopher, Claire, Connor, Daniel, David, Dylan, Edward, \
                 Eleanor, Elizabeth, Ella, Emily, Emma, Eric, Ethan, Evelyn, George, Grace, Hannah, Harper, \
                 Harry, Henry, Isaac, Isabella, Jack, Jacob, James, Jasmine, Jason, Jennifer, Jessica, \
                 John, Jordan, Joseph, Joshua, Karen, Katherine, Kevin, Lauren, Liam, Lily, Logan, Madison, \
                 Mark, Mason, Matthew, Megan, Michael, Michelle, Natalie, Nathan, Nicole, Noah, Oliver, \
                 Olivia, Owen, Rachel, Rebecca, Robert, Ruby, Ryan, Samuel, Sarah, Tyler, William, Zoe",
            ),
            family_names: listed(
                "Adams, Allen, Anderson, Bailey, Baker, Bell, Bennett, Brooks, Brown, Butler, Campbell, \
                 Carter, Chen, Clark, Collins, Cook, Cooper, Davies, Davis, Edwards, Evans, Fisher, Foster, \
                 Graham, Gray, Green, Hall, Harris, Hayes, Hill, Howard, Hughes, Jackson, Jenkins, Johnson, \
                 Jones, Kelly, Kennedy, Khan, Kim, King, Lee, Lewis, Marshall, Miller, Mitchell, Moore, \
                 Morgan, Morris, Murphy, Murray, Nelson, Nguyen, Parker, Perry, Phillips, Powell, Price, \
                 Reed, Richardson, Roberts, Robinson, Rogers, Ross, Russell, Scott, Smith, Stewart, \
                 Sullivan, Taylor, Thompson, Turner, Walker, Walsh, Ward, Watson, White, Williams, Wilson, \
                 Wright",
            ),
            streets: listed(
                "Bridge Street, Cedar Lane, Chapel Street, Cherry Lane, Chestnut Street, Church Road, \
                 College Avenue, Elm Street, Forest Drive, Garden Street, Grove Road, High Street, \
                 Highland Avenue, Hill Road, King Street, Lake Drive, Main Street, Maple Avenue, \
                 Market Street, Meadow Lane, Mill Road, North Street, Oak Street, Orchard Way, Park Avenue, \
                 Pine Street, Queen Street, River Road, Spring Street, Station Road, Union Street, \
                 Willow Drive",
            ),
            is_number_first: true,
            max_house_number: 2000,
        },
        Language {
            name: "German",
            given_names: listed(
                "Andreas, Anja, Anna, Birgit, Christian, Claudia, Felix, Finn, Florian, Frank, Greta, \
                 Hanna, Heike, Jan, Johanna, Jonas, Julia, Katrin, Klaus, Lea, Lena, Leon, Lukas, Markus, \
                 Maximilian, Mia, Moritz, Petra, Sabine, Stefan, Tobias, Ursula",
            ),
            family_names: listed(
                "Bauer, Becker, Braun, Fischer, Fuchs, Gruber, Hartmann, Hoffmann, Huber, Kaiser, Keller, \
                 Klein, Koch, Krause, Lange, Lehmann, Meyer, Mueller, Neumann, Richter, Schaefer, Schmidt, \
                 Schneider, Schulz, Schwarz, Steiner, Vogel, Wagner, Weber, Werner, Wolf, Zimmermann",
            ),
            streets: listed(
                "Bahnhofstrasse, Bergstrasse, Birkenweg, Friedrichstrasse, Gartenstrasse, Goethestrasse, \
                 Hauptstrasse, Kastanienallee, Kirchgasse, Lindenstrasse, Marktplatz, Mozartstrasse, \
                 Parkallee, Ringstrasse, Schillerstrasse, Schulstrasse",
            ),
            is_number_first: false,
            max_house_number: 150,
        },
        Language {
            name: "French",
            given_names: listed(
                "Adrien, Alain, Amelie, Antoine, Aurelie, Baptiste, Camille, Celine, Clement, Elise, \
                 Etienne, Francois, Gabriel, Helene, Hugo, Isabelle, Jeanne, Jules, Julien, Juliette, \
                 Laurent, Louis, Louise, Manon, Margaux, Mathieu, Nathalie, Nicolas, Philippe, Pierre, \
                 Sophie, Theo",
            ),
            family_names: listed(
                "Bernard, Bertrand, Blanc, Bonnet, Chevalier, David, Dubois, Dupont, Durand, Faure, \
                 Fontaine, Fournier, Garnier, Gauthier, Girard, Lambert, Lefebvre, Legrand, Leroy, Martin, \
                 Mercier, Michel, Moreau, Morel, Perrin, Petit, Renard, Richard, Rousseau, Roux, Simon, \
                 Vincent",
            ),
            streets: listed(
                "avenue de la Gare, avenue Foch, avenue Jean Jaures, boulevard Carnot, boulevard Voltaire, \
                 place du Marche, rue de la Paix, rue de la Republique, rue des Ecoles, rue des Jardins, \
                 rue des Lilas, rue du Moulin, rue Gambetta, rue Nationale, rue Pasteur, rue Victor Hugo",
            ),
            is_number_first: true,
            max_house_number: 150,
        },
        Language {
            name: "Spanish",
            given_names: listed(
                "Adriana, Alba, Alejandro, Alvaro, Andres, Antonio, Camila, Carlos, Carmen, Cristina, \
                 Diego, Eduardo, Elena, Fernando, Guadalupe, Isabel, Javier, Jorge, Jose, Juan, Laura, \
                 Lucia, Luis, Manuel, Maria, Mateo, Miguel, Pablo, Paula, Sergio, Sofia, Valeria",
            ),
            family_names: listed(
                "Alonso, Alvarez, Castillo, Castro, Cruz, Delgado, Diaz, Fernandez, Flores, Garcia, Gomez, \
                 Gonzalez, Gutierrez, Hernandez, Jimenez, Lopez, Martinez, Mendoza, Molina, Morales, \
                 Moreno, Navarro, Ortega, Ortiz, Perez, Ramirez, Reyes, Rodriguez, Romero, Ruiz, Sanchez, \
                 Torres",
            ),
            streets: listed(
                "Avenida Central, Avenida de la Constitucion, Avenida del Parque, Calle Cervantes, \
                 Calle Colon, Calle de la Paz, Calle del Carmen, Calle del Sol, Calle Mayor, Calle Nueva, \
                 Calle Real, Calle San Juan, Paseo de la Alameda, Plaza del Mercado",
            ),
            is_number_first: false,
            max_house_number: 200,
        },
        Language {
            name: "Portuguese",
            given_names: listed(
                "Afonso, Ana, Beatriz, Bruna, Bruno, Carolina, Catarina, Duarte, Fernanda, Filipe, \
                 Francisco, Guilherme, Gustavo, Ines, Joana, Joao, Larissa, Leonor, Lucas, Mariana, \
                 Patricia, Paulo, Pedro, Rafael, Renata, Ricardo, Rodrigo, Tiago",
            ),
            family_names: listed(
                "Almeida, Alves, Araujo, Barbosa, Cardoso, Carvalho, Correia, Costa, Dias, Fernandes, \
                 Ferreira, Gomes, Lima, Lopes, Marques, Martins, Mendes, Moreira, Nunes, Oliveira, Pereira, \
                 Pinto, Ribeiro, Rocha, Rodrigues, Santos, Silva, Sousa",
            ),
            streets: listed(
                "Avenida Brasil, Avenida da Liberdade, Avenida da Republica, Rua Augusta, Rua da Paz, \
                 Rua das Flores, Rua Direita, Rua do Carmo, Rua do Comercio, Rua Nova, Rua Santo Antonio, \
                 Rua Sao Joao",
            ),
            is_number_first: false,
            max_house_number: 600,
        },
        Language {
            name: "Italian",
            given_names: listed(
                "Alessandro, Alessia, Andrea, Aurora, Chiara, Davide, Elisa, Federica, Federico, Francesca, \
                 Francesco, Giorgia, Giovanni, Giulia, Giuseppe, Leonardo, Lorenzo, Luca, Marco, Martina, \
                 Matteo, Paola, Paolo, Riccardo, Sara, Silvia, Simone, Valentina",
            ),
            family_names: listed(
                "Barbieri, Bianchi, Bruno, Caruso, Colombo, Conti, Esposito, Ferrara, Ferrari, Fontana, \
                 Gallo, Giordano, Greco, Leone, Lombardi, Longo, Mancini, Mariani, Marino, Martini, \
                 Moretti, Ricci, Rinaldi, Rizzo, Romano, Rossi, Russo, Santoro",
            ),
            streets: listed(
                "Corso Italia, Corso Vittorio Emanuele, Piazza della Repubblica, Via Cavour, Via Dante, \
                 Via Garibaldi, Via Manzoni, Via Marconi, Via Mazzini, Via Roma, Via Verdi, Viale Europa",
            ),
            is_number_first: false,
            max_house_number: 150,
        },
        Language {
            name: "Dutch",
            given_names: listed(
                "Anouk, Bas, Bram, Daan, Eva, Femke, Fleur, Floris, Iris, Jeroen, Joost, Lieke, Lotte, \
                 Maarten, Marieke, Niels, Pieter, Roos, Ruben, Sanne, Sem, Tess, Thijs, Willem",
            ),
            family_names: listed(
                "Bakker, Bos, Bosman, Brouwer, Dekker, Dijkstra, Hendriks, Hoekstra, Huisman, Jacobs, \
                 Jansen, Kok, Koster, Kuiper, Maas, Meijer, Mulder, Peters, Prins, Smit, Verhoeven, \
                 Vermeulen, Visser, Vos",
            ),
            streets: listed(
                "Beatrixlaan, Dorpsstraat, Havenstraat, Hoofdstraat, Julianastraat, Kerkstraat, Molenweg, \
                 Nieuwstraat, Parklaan, Prinsengracht, Schoolstraat, Stationsweg",
            ),
            is_number_first: false,
            max_house_number: 250,
        },
        Language {
            name: "Swedish",
            given_names: listed(
                "Alva, Anders, Astrid, Axel, Bjorn, Ebba, Elin, Elsa, Emil, Erik, Freja, Gustav, Henrik, \
                 Ingrid, Johan, Karin, Karl, Lars, Linnea, Maja, Mikael, Nils, Oskar, Saga",
            ),
            family_names: listed(
                "Andersson, Axelsson, Bengtsson, Berg, Bergstrom, Eriksson, Gustafsson, Hansson, Holm, \
                 Johansson, Jonsson, Karlsson, Larsson, Lindberg, Lindgren, Lindqvist, Lundberg, Magnusson, \
                 Nilsson, Nystrom, Olsson, Persson, Sandberg, Svensson",
            ),
            streets: listed(
                "Drottninggatan, Hamngatan, Hantverkargatan, Kungsgatan, Kyrkogatan, Nygatan, Odengatan, \
                 Parkgatan, Skolgatan, Storgatan, Strandgatan, Vasagatan",
            ),
            is_number_first: false,
            max_house_number: 120,
        },
        Language {
            name: "Polish",
            given_names: listed(
                "Agnieszka, Aleksandra, Andrzej, Bartosz, Dorota, Ewa, Jakub, Joanna, Kacper, Karolina, \
                 Katarzyna, Krzysztof, Magdalena, Malgorzata, Marcin, Marek, Marta, Michal, Monika, \
                 Natalia, Pawel, Piotr, Tomasz, Zofia",
            ),
            family_names: listed(
                "Adamczyk, Baran, Bielak, Duda, Dudek, Kaczmarek, Kowal, Kowalczyk, Krawczyk, Krol, Kubiak, \
                 Lis, Mazur, Michalak, Nowak, Pawlak, Sikora, Stepien, Szewczyk, Walczak, Wieczorek, \
                 Wojcik, Wozniak, Zajac",
            ),
            streets: listed(
                "ul. Brzozowa, ul. Dluga, ul. Kolejowa, ul. Kopernika, ul. Krotka, ul. Kwiatowa, ul. Lesna, \
                 ul. Lipowa, ul. Mickiewicza, ul. Ogrodowa, ul. Polna, ul. Szkolna",
            ),
            is_number_first: false,
            max_house_number: 120,
        },
        Language {
            name: "Japanese",
            given_names: listed(
                "Aiko, Akira, Aoi, Ayaka, Daiki, Emi, Hana, Haruka, Haruto, Hiroshi, Kaito, Kazuki, Keiko, \
                 Kenji, Mai, Makoto, Misaki, Naoki, Naomi, Ren, Riku, Rin, Sakura, Satoshi, Shota, Takashi, \
                 Yui, Yuki",
            ),
            family_names: listed(
                "Abe, Endo, Fujita, Goto, Hasegawa, Hayashi, Ikeda, Inoue, Ishikawa, Ito, Kato, Kimura, \
                 Kobayashi, Matsumoto, Mori, Nakamura, Ogawa, Okada, Saito, Sasaki, Sato, Shimizu, Suzuki, \
                 Takahashi, Tanaka, Watanabe, Yamada, Yamamoto",
            ),
            streets: listed(
                "Aoba-cho, Asahi-cho, Chuo, Higashi-machi, Honcho, Kotobuki-cho, Midori-cho, Minami-machi, \
                 Nishiki, Saiwai-cho, Sakae-machi, Sakuragaoka",
            ),
            is_number_first: true,
            max_house_number: 40,
        },
        Language {
            name: "Indian",
            given_names: listed(
                "Aarav, Aditi, Aditya, Amit, Ananya, Anil, Anjali, Arjun, Deepa, Divya, Ishaan, Karthik, \
                 Kavya, Lakshmi, Manish, Meera, Neha, Nikhil, Pooja, Priya, Rahul, Rajesh, Ravi, Rohan, \
                 Sanjay, Shreya, Sneha, Vikram",
            ),
            family_names: listed(
                "Agarwal, Banerjee, Bhat, Chopra, Das, Desai, Gupta, Iyer, Jain, Joshi, Kapoor, Krishnan, \
                 Kulkarni, Kumar, Malhotra, Mehta, Menon, Mishra, Nair, Patel, Pillai, Rao, Reddy, Shah, \
                 Sharma, Singh, Verma, Yadav",
            ),
            streets: listed(
                "Church Street, Gandhi Nagar, Hospital Road, Lake Road, Link Road, Market Road, MG Road, \
                 Nehru Road, Park Street, Ring Road, Station Road, Temple Road",
            ),
            is_number_first: true,
            max_house_number: 400,
        },
    ]
}
